# Read by packaging/build, which sets the variables and lays out prefix/.
name: cellmeter
version: ${VERSION}
version_schema: none
arch: ${ARCH}
platform: linux
section: admin
priority: optional
maintainer: ${MAINTAINER}
license: Apache-2.0
description: |-
  Records what an LLM server did in each cell of a benchmark
  cellmeter snapshots an engine's /metrics, GPU memory and cgroup memory around
  a benchmark cell, and gives the counter deltas with admission, OOM and
  preemption status. Its daemon does so for any harness on the machine.

contents:
  - {src: prefix/bin/cellmeter, dst: /usr/bin/cellmeter}
  - {src: prefix/lib/, dst: /usr/lib}
  - {src: prefix/share/man/, dst: /usr/share/man}
  - {src: prefix/share/bash-completion/completions/cellmeter, dst: /usr/share/bash-completion/completions/}
  - {src: prefix/share/fish/vendor_completions.d/cellmeter.fish, dst: /usr/share/fish/vendor_completions.d/}
  - {src: prefix/share/zsh/site-functions/_cellmeter, dst: /usr/share/zsh/vendor-completions/, packager: deb}
  - {src: prefix/share/zsh/site-functions/_cellmeter, dst: /usr/share/zsh/site-functions/, packager: rpm}
  - {dst: /usr/share/doc/cellmeter, type: dir}
  - {src: prefix/share/doc/cellmeter/, dst: /usr/share/doc/cellmeter}
  # Minimal systems drop every other file of a package's documentation.
  - {src: copyright, dst: /usr/share/doc/cellmeter/copyright, packager: deb}
  - {dst: /etc/cellmeter, type: dir}
  - {src: prefix/share/doc/cellmeter/cellmeter.yaml, dst: /etc/cellmeter/cellmeter.yaml, type: config|noreplace}

rpm:
  buildhost: localhost # the builder's name is nobody's business
  packager: ${MAINTAINER}

overrides:
  deb:
    depends:
      - libc6 (>= ${GLIBC})
      - systemd | systemd-sysusers
    scripts: {postinstall: deb/postinst, preremove: deb/prerm, postremove: deb/postrm}
  rpm:
    depends:
      - glibc >= ${GLIBC}
      - systemd
    scripts: {postinstall: rpm/post, preremove: rpm/preun, postremove: rpm/postun}
