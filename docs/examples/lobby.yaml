# The built-in lobby protocol. If your implementation chose other widths or
# another byte order, change them here. A description replaces the built-in
# protocol of the same name; it keeps no roster.
protocol: lobby
title: Lobby packets, as described
transport: udp
endian: big

header:
  command: {type: u8, enum: {1: ping, 2: start-game, 3: end-game, 4: away}}
  version: {type: u16, format: dotted, bits: {minor: 8, major: 8}}
  signum: u32
  name_length: u8
  name: {type: text, size: name_length}

messages:
  ping:
    when: command == ping
  start-game:
    when: command == start-game
    fields:
      seed: u32
    setup: {seed: desync, version: warning}
  end-game:
    when: command == end-game
  away:
    when: command == away
