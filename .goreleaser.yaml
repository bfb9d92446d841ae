# Builds archives, a multi-platform image and the chart from a tag. It needs GoReleaser 2.12, helm, and docker with buildx.
#   IMAGE_REPOSITORY=... goreleaser release --clean
# Without docker, and publishing nothing:
#   goreleaser release --clean --snapshot --skip=docker
version: 2
project_name: windvane

before:
  hooks:
    - helm package charts/windvane --version {{ .Version }} --app-version {{ .Version }} --destination bin/chart

builds:
  - &build
    id: windvane
    main: ./cmd/windvane
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  # The same program under the name that makes it a kubectl plugin.
  - <<: *build
    id: plugin
    binary: kubectl-windvane

archives:
  - &archive
    id: windvane
    ids: [windvane]
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md]
  - <<: *archive
    id: plugin
    ids: [plugin]
    name_template: "kubectl-windvane_{{ .Version }}_{{ .Os }}_{{ .Arch }}"

dockers_v2:
  - images: ['{{ envOrDefault "IMAGE_REPOSITORY" "windvane" }}']
    tags: ["{{ .Version }}"]
    platforms: [linux/amd64, linux/arm64]
    ids: [windvane]
    flags: [--target=prebuilt]
    labels:
      org.opencontainers.image.version: "{{ .Version }}"
      org.opencontainers.image.revision: "{{ .FullCommit }}"
      org.opencontainers.image.licenses: Apache-2.0

checksum:
  extra_files: &chart
    - glob: bin/chart/windvane-{{ .Version }}.tgz

release:
  draft: true
  extra_files: *chart

changelog:
  disable: true
