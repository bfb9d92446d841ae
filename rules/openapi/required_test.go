package openapi

import (
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// markedOptional returns the fields of a package's structs that have the comment +optional, as Type.Field.
func markedOptional(t *testing.T, importPath string) map[string]bool {
	t.Helper()
	pkg, err := build.Import(importPath, ".", build.FindOnly)
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(pkg.Dir, "types*.go"))
	optional := map[string]bool{}
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		owner := ""
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				owner = spec.Name.Name
			} else if f, ok := node.(*ast.Field); ok && len(f.Names) > 0 && strings.Contains("\n"+f.Doc.Text(), "\n+optional") {
				optional[owner+"."+f.Names[0].Name] = true
			}
		}
	}
	return optional
}

func TestNoRequiredFieldIsMarkedOptional(t *testing.T) {
	byPackage := map[string]map[string]bool{}
	for _, name := range BuiltinTypes() {
		if !strings.Contains(name, "/v1.") && !strings.Contains(name, "/v2.") {
			continue
		}
		for f := range jsonFields(goTypes()[name]) {
			path := f.owner.PkgPath()
			if byPackage[path] == nil {
				byPackage[path] = markedOptional(t, path)
			}
			if f.required() && byPackage[path][f.owner.Name()+"."+f.Name] {
				t.Errorf("add %s to optionalFields", f.id())
			}
		}
	}
	if !byPackage["k8s.io/api/core/v1"]["GRPCAction.Service"] {
		t.Error("the comments were not read")
	}
}

func TestMissingFields(t *testing.T) {
	container := corev1.Container{Name: "a", Env: []corev1.EnvVar{{Value: "b"}}, Ports: []corev1.ContainerPort{{}}}
	for want, object := range map[string]runtime.Object{
		"spec.selector spec.template.spec.containers": &appsv1.Deployment{},
		"spec.containers[0].ports[0].containerPort spec.containers[0].env[0].name": &corev1.Pod{
			Spec:   corev1.PodSpec{Containers: []corev1.Container{container}},
			Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{}}},
		},
		"roleRef.name": &rbacv1.RoleBinding{RoleRef: rbacv1.RoleRef{Kind: "Role"}},
		"":             &corev1.Event{},
	} {
		var got []string
		for _, err := range MissingFields(object) {
			got = append(got, err.Field)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%T lacks %v, want %s", object, got, want)
		}
	}
}
