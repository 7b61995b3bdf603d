# The Debian package. .ci/release runs nfpm in the folder of a Linux archive.
name: tickshark
version: ${VERSION}
version_schema: none # .ci/debian-version has spelt it
arch: ${ARCH}
maintainer: ${MAINTAINER}
section: net
priority: optional
description: |-
  protocol analyser and desync debugger for networked games
  Tickshark decodes the traffic of a match, live or from captures. It finds the
  tick at which the peers stopped agreeing, and says whether the network or the
  game is at fault.
suggests:
  - libcap2-bin # setcap, to sniff without root
contents:
  - src: tickshark
    dst: /usr/bin/tickshark
  - src: man/*.1.gz
    dst: /usr/share/man/man1/
  - src: completions/tickshark.bash
    dst: /usr/share/bash-completion/completions/tickshark
  - src: completions/tickshark.zsh
    dst: /usr/share/zsh/vendor-completions/_tickshark
  - src: completions/tickshark.fish
    dst: /usr/share/fish/vendor_completions.d/tickshark.fish
  - src: README.md
    dst: /usr/share/doc/tickshark/README.md
  - src: CHANGELOG.md
    dst: /usr/share/doc/tickshark/CHANGELOG.md
  - src: THIRD-PARTY-NOTICES
    dst: /usr/share/doc/tickshark/THIRD-PARTY-NOTICES
  - src: docs
    dst: /usr/share/doc/tickshark/docs
    type: tree
