# As tug-kcp.yaml, in KCP's stream mode, where each message follows its length.
protocol: tug
title: Tug over KCP's stream mode
transport: kcp
stream: true
header: {length: varint}
body_size: length
proto: tug.proto
encoding: Envelope

messages:
  hello:
    when: has(hello)
    setup: [hello.seed]
  welcome:
    when: has(welcome)
    player_name: {player: welcome.player, value: received.hello.hello.name}
  input:
    when: has(input)
    input:
      # A capture that lacks the welcome has the number in the player's checksums.
      player: first(received.welcome.welcome.player, sent.sync.sync.player)
      tick: input.tick
      value: input.pad
  turn:
    when: has(turn)
    input:
      player: turn.moves.player
      tick: turn.tick
      value: turn.moves.pad
      relayed: true
      # What the relay returns to its author is never used.
      if: turn.moves.player != first(sent.welcome.welcome.player, received.sync.sync.player, -1)
  sync:
    when: has(sync)
    state:
      player: sync.player
      tick: sync.tick
      value: sync.checksum
      relayed: has(sent.turn.turn.tick) # only the relay sends turns
  bye:
    when: has(bye)
