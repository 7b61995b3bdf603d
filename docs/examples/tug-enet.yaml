# Tug, a small lockstep game, between two peers over ENet. Each ENet message is
# one of these, whether it came in fragments or compressed.
protocol: tug
title: Tug over ENet
transport: enet
endian: little

header:
  kind: u8
  player: u8

messages:
  hello:
    when: kind == 1
    fields:
      seed: u32
      name: {type: text, size: u8}
    setup: [seed]
    player_name: {player: player, value: name}
  map:
    when: kind == 2
    fields: {tiles: {type: bytes, size: u16}}
    summary: "{len(tiles)} tiles"
  input:
    when: kind == 3
    fields:
      tick: u32
      buttons: {type: u8, flags: [left, right, up, down, fire]}
      aim: i16
      units: {type: u16, repeat: u16}
    input: {player: player, tick: tick, value: [buttons, aim, units]}
  sync:
    when: kind == 4
    fields: {tick: u32, checksum: u32}
    state: {player: player, tick: tick, value: checksum}
  cursor: {when: kind == 5, fields: {x: u16, y: u16}}
  chat: {when: kind == 6, fields: {line: text}}
  thumbnail: {when: kind == 7, fields: {pixels: bytes}}
  bye: {when: kind == 8}
