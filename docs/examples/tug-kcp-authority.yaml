# As tug-kcp.yaml, where the relay has the last word: it may replace a late
# input, and every player takes even its own from the turn.
protocol: tug
title: Tug over KCP, with a relay that decides
transport: kcp
proto: tug.proto
encoding: Envelope

messages:
  hello:
    when: has(hello)
    setup: [hello.seed]
  welcome:
    when: has(welcome)
    player_name: {player: welcome.player, value: received.hello.hello.name}
  input: # only a wish, so it has no role
    when: has(input)
  turn:
    when: has(turn)
    input: {player: turn.moves.player, tick: turn.tick, value: turn.moves.pad}
  sync:
    when: has(sync)
    state:
      player: sync.player
      tick: sync.tick
      value: sync.checksum
      relayed: has(sent.turn.turn.tick) # only the relay sends turns
  bye:
    when: has(bye)
