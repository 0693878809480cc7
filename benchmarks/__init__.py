"""The benchmarks, including those behind docs/performance.md. `./run bench --help` lists the parts."""
