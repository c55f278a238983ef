"""Work spread over processes that are started in the way that the argument names."""

import multiprocessing
import sys
import zlib


def squeeze(seed):
    return len(zlib.compress(str([seed * i * i for i in range(75000)]).encode(), 9))


if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2, maxtasksperchild=2) as pool:
        print(sum(pool.map(squeeze, range(1, 7), chunksize=1)))
