# Tug between two players and a relay, as JSON over WebSocket. With --keylog
# it also reads the game inside TLS.
protocol: tug
title: Tug as JSON over WebSocket
transport: websocket
encoding: json

messages:
  hello:
    when: type == "hello"
    setup: [seed]
  welcome:
    when: type == "welcome"
    player_name: {player: player, value: received.hello.name}
    summary: "player {player} of {names}"

  # The relay adds the player to what it passes on.
  relayed_input:
    when: type == "input" && has(player)
    input: {player: player, tick: tick, value: pad, relayed: true}
  relayed_sync:
    when: type == "sync" && has(player)
    state: {player: player, tick: tick, value: checksum, relayed: true}

  # In a capture that lacks the welcome, a player is the one that it does not hear of.
  input:
    when: type == "input"
    input:
      player: &self first(received.welcome.player, 1 - received.relayed_input.player)
      tick: tick
      value: pad
  sync:
    when: type == "sync"
    state: {player: *self, tick: tick, value: checksum}
  bye:
    when: type == "bye"
