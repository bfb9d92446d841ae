// Package bench measures the engine, through its binary and with its default
// flags, beside the hand-written programs under baseline/. It needs Linux.
//
//	make bench                                      all but the Large workloads
//	make bench ARGS='-bench LargeParents -runs 1'   10,000 parents
//	make bench ARGS='-bench LargeGrowth'            100,000 watched objects
//	make bench ARGS='-bench LargeCeiling -runs 1'   150,000 Pods, 100,000 parents, 200 clusters
//	make bench ARGS='-bench ".|Large"'              everything
//	make bench ARGS='-bench "Watch|Parents/near"'   some workloads; Parents, Verbs and Fleet have parts
//	make bench ARGS='-chart docs/performance.svg'   also draws the ratios to the baselines
//	make bench ARGS='-previous /path/to/windvane'   compares Prune with an earlier release
//	make bench ARGS='-scale 0.01 -runs 1'           a quick check that all of it works
//
// Rows are printed as they are measured, and at the end as one Markdown table.
// Each figure is the median of interleaved runs; a count that must always hold
// is that of the worst run. A missed target is shown, and is no failure. A
// workload that fails stops no other.
//
// Watch and Parents run their baseline both as Go does by default and on one
// core, and also give the ratio to the better of the two. All contenders have
// the same kubeconfig: without compression to a near API server, and with it to
// a far one, which is behind a relay (package relay).
//
// LargeCeiling and Features run against the API server of package simulated.
// With -profiles FOLDER they save the engine's profiles of each phase.
//
// Control planes run without controllers. CPU time and peak resident memory are
// those of each contender's process, from /proc, and requests are counted by
// the API server.
package bench
