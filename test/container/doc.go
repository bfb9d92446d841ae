// Package container builds the project's image with buildah, and runs Pods from it with runc, as a kubelet would. It
// needs Linux and root, but no container engine and no registry.
package container
