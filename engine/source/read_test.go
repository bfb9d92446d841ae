package source

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
)

// disk is a temporary folder. Its methods take paths within it.
type disk struct {
	t    *testing.T
	root string
}

func newDisk(t *testing.T) disk { return disk{t: t, root: t.TempDir()} }

func (d disk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d disk) path(name string) string { return filepath.Join(d.root, name) }

// prepare creates a file's parent folders, and returns its path.
func (d disk) prepare(name string) string {
	d.must(os.MkdirAll(filepath.Dir(d.path(name)), 0o750))
	return d.path(name)
}

func (d disk) write(name, text string) { d.must(os.WriteFile(d.prepare(name), []byte(text), 0o600)) }

func (d disk) link(name, target string) { d.must(os.Symlink(target, d.prepare(name))) }

func (d disk) move(from, to string) { d.must(os.Rename(d.path(from), d.prepare(to))) }

func (d disk) remove(name string) { d.must(os.RemoveAll(d.path(name))) }

// project updates a folder in the steps that the kubelet takes for a ConfigMap volume.
func (d disk) project(folder string, generation int, files map[string]string) {
	data := fmt.Sprint("..", generation)
	for name, text := range files {
		d.write(folder+"/"+data+"/"+name, text)
	}
	d.link(folder+"/..data_tmp", data)
	d.move(folder+"/..data_tmp", folder+"/..data")
	for name := range files {
		if _, err := os.Readlink(d.path(folder + "/" + name)); err != nil {
			d.link(folder+"/"+name, "..data/"+name)
		}
	}
	old := fmt.Sprint(folder, "/..", generation-1)
	before, _ := os.ReadDir(d.path(old))
	for _, entry := range before {
		if _, kept := files[entry.Name()]; !kept {
			d.remove(folder + "/" + entry.Name())
		}
	}
	d.remove(old)
}

// show formats files as "name=text ...", followed by the error if there is one.
func (d disk) show(files []rules.File, err error) string {
	var parts []string
	for _, file := range files {
		parts = append(parts, file.Name+"="+string(file.Data))
	}
	if err != nil {
		parts = append(parts, err.Error())
	}
	return strings.ReplaceAll(strings.Join(parts, " "), d.root+"/", "")
}

func TestRead(t *testing.T) {
	for name, c := range map[string]struct {
		make func(disk)
		want string
	}{
		"a file of any name": {func(d disk) { d.write("r", "1") }, "r=1"},
		"rule files at any depth": {func(d disk) {
			const ignored = "README.md .a.yaml.swp .#a.yaml #a.yaml# a.yaml~ a.yaml.bak .git/f.yaml 4913"
			for _, name := range strings.Fields("b.yml a.yaml c/d/e.JSON " + ignored) {
				d.write("r/"+name, "1")
			}
		}, "r/a.yaml=1 r/b.yml=1 r/c/d/e.JSON=1"},
		"a volume": {func(d disk) { d.project("r", 1, map[string]string{"a.yaml": "1"}) }, "r/a.yaml=1"},
		"links, each target once": {func(d disk) {
			d.write("r/a.yaml", "1")
			d.write("far/c.yaml", "2")
			d.link("r/b.yaml", "a.yaml")
			d.link("r/far", d.path("far"))
			d.link("r/loop", ".")
			d.link("r/broken", "nowhere")
		}, "r/a.yaml=1 r/far/c.yaml=2"},
		"nothing": {func(disk) {}, "cannot read r: no such file or directory"},
		"a broken link is not an absent rule": {func(d disk) {
			d.write("r/a.yaml", "1")
			d.link("r/b.yaml", "nowhere")
		}, "cannot read r/b.yaml: no such file or directory"},
		"a link to itself": {
			func(d disk) { d.link("r/a.yaml", "a.yaml") },
			"cannot read r/a.yaml: too many levels of symbolic links",
		},
		"too much": {func(d disk) {
			for i := range maxTotalSize/rules.MaxFileSize + 1 {
				name := fmt.Sprintf("r/%d.yaml", i)
				d.write(name, "")
				d.must(os.Truncate(d.path(name), rules.MaxFileSize))
			}
		}, "the files under r are over the limit of 64 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDisk(t)
			c.make(d)
			if got := d.show(Read(d.path("r"))); got != c.want {
				t.Errorf("got %.200q, want %q", got, c.want)
			}
		})
	}
}

func TestAHugeFileIsRefusedAlone(t *testing.T) {
	d := newDisk(t)
	d.write("a.yaml", "")
	d.must(os.Truncate(d.path("a.yaml"), 1<<30))
	d.write("b.yaml", "kind: Other")
	files, err := Read(d.root)
	d.must(err)
	set := rules.Load(files...)
	if len(set.Others) != 1 || len(set.Unreadable) != 1 || !strings.Contains(set.Unreadable[0].Message, "4 MiB") {
		t.Errorf("got %+v", set)
	}
}

func TestEveryKeyOfAConfigMapIsAFile(t *testing.T) {
	configMap := &object.Object{Ref: object.Ref{Name: "m"}, Body: []byte(`{"data":{"b":"2"},"binaryData":{"a":"MQ=="}}`)}
	snapshot, err := snapshotOf([]*object.Object{configMap, {Body: []byte(`{}`)}})
	got := newDisk(t).show(snapshot.Files, err)
	if got != "configmap/m/a=1 configmap/m/b=2" || snapshot.Objects["configmap/m/a"].Ref != configMap.Ref {
		t.Errorf("got %s in %v", got, snapshot.Objects)
	}
}
