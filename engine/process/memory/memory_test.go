package memory

import (
	"math"
	"testing"
	"testing/fstest"
)

func TestCgroupLimit(t *testing.T) {
	for name, c := range map[string]struct {
		memberships string
		files       map[string]string
		want        int64
	}{
		"no cgroup": {"", nil, math.MaxInt64},
		"no limit":  {"0::/\n", map[string]string{"memory.max": "max\n"}, math.MaxInt64},
		"version 2": {"0::/\n", map[string]string{"memory.max": "512\n"}, 512},
		"the Pod's": {"0::/pod/app\n", map[string]string{"pod/app/memory.max": "max\n", "pod/memory.max": "256\n"}, 256},
		"version 1 with the path on the host": {
			"5:cpu,cpuacct:/other\n4:memory:/kubepods/pod/app\n",
			map[string]string{"memory/memory.limit_in_bytes": "128\n", "memory/other/memory.limit_in_bytes": "1\n"},
			128,
		},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(c.memberships)}}
		for file, text := range c.files {
			root["sys/fs/cgroup/"+file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := cgroupLimit(root); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
