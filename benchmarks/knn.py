"""Times kNN F1 on all 900,000 six-digit integers."""

import resource
import sys
import time

import numeracy

if __name__ == "__main__":
    clock = time.perf_counter()
    f1 = numeracy.knn_f1("google/flan-t5-base", range(100_000, 1_000_000), *sys.argv[1:2])
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"F1 {f1:.3f} in {time.perf_counter() - clock:.0f} s and {megabytes:.0f} MB")
