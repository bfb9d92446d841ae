package chaos

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// history holds the facts that the oracle needs and cannot read from the cluster.
type history struct {
	// keepers holds every saved revision of the keeper rule, indexed by its number.
	keepers []keeper
	// broken means that the keeper's file does not load, so an earlier revision is running. The engine may have been
	// down when the newest ones were saved, but it is known to have run revision number proven.
	broken    bool
	proven    int
	registrar int
	hasSentry bool
	// foreign has the resourceVersion of objects that the engine may not touch.
	foreign map[string]string
	// steady holds the children that nobody has asked to delete, and which must therefore keep their UIDs.
	steady snapshot
	// noted holds the UIDs of the children that were given an annotation which no rule sets, and which must be
	// preserved.
	noted map[string]types.UID
	// replaced holds the parents that lost their receipts while faults may have kept the engine from writing them again.
	// Only their records may leak.
	replaced map[types.UID]bool
	// restoredFrom holds, for a parent that was restored with its receipts, the UID that it had in the backup.
	restoredFrom map[types.UID]types.UID
	// typo means that the ConfigMap which all customers read asks for no quotas.
	typo bool
	// happened holds the time of each event that has a hook, by its name.
	happened map[string]time.Time
	// lastGap is when an engine last reported that it could not replay some events.
	lastGap time.Time
}

func newHistory() *history {
	return &history{
		foreign:      map[string]string{},
		steady:       snapshot{},
		noted:        map[string]types.UID{},
		replaced:     map[types.UID]bool{},
		restoredFrom: map[types.UID]types.UID{},
		happened:     map[string]time.Time{},
	}
}
