"""Speed and quality beside other Anchors libraries. docs/benchmarks.md gives the commands."""
