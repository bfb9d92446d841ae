// Package impact works out which existing objects a new revision of a rule would cost, and whether the revision is
// therefore Held until someone approves it. The supervisor and the plan command share this verdict.
//
// A [Recorder] is a world that reads the cluster and only records writes, so a pass over it is a dry run. An [Edit]
// compares two revisions. [Edit.Losses] judges one dry run, and [Edit.Check] runs and judges one for every parent.
package impact
