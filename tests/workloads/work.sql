-- A few seconds of inserting, indexing and searching.
create table t(a integer primary key, b text, c real);
with recursive n(i) as (select 1 union all select i+1 from n where i<1000000) insert into t select i, printf('%08x%04x', i * 2654435761 % 4294967291, i * 40503 % 65521), i * 0.37 from n;
create index tb on t(b);
select count(*), sum(length(b)) from t where b like '%ab%';
select substr(b,1,2) k, count(*) from t group by k order by 2 desc limit 1;
