create table t(a integer primary key, b text, c real);
with recursive n(i) as (select 1 union all select i+1 from n where i<600000) insert into t select i, hex(randomblob(16)), random() from n;
create index tb on t(b);
select count(*), sum(length(b)) from t where b like '%AB%';
select substr(b,1,2) k, count(*) from t group by k order by 2 desc limit 1;
