# Tug in Godot 3, whose remote calls go over ENet.
protocol: tug
title: Tug as remote calls of Godot 3
transport: enet
endian: little

types:
  int: # a variant
    fields:
      _type: {type: u32, is: [2, 0x10002]}
      _short: {type: i32, if: _type == 2}
      _long: {type: i64, if: _type != 2}
      value: {type: i64, value: _short + _long}

header:
  sender: i32
  target: i32
  command: u8
  node: {type: u32, if: command == 0, flags: {31: by_path}}
  method: {type: cstring, if: command == 0}
  _arguments: {type: u8, if: command == 0}

messages:
  hello:
    when: method == "hello"
    fields: {player: int, seed: int, _type: u32, name: {type: text, size: u32}, _path: bytes}
    setup: [seed]
    player_name: {player: player.value, value: name}
  pad:
    when: method == "pad"
    fields: {player: int, tick: int, buttons: int, aim: int, _path: bytes}
    input: {player: player.value, tick: tick.value, value: [buttons, aim]}
    summary: "player {player.value} tick {tick.value}: buttons {buttons.value}, aim {aim.value}"
  checksum:
    when: method == "checksum"
    fields: {player: int, tick: int, sum: int, _path: bytes}
    state: {player: player.value, tick: tick.value, value: sum.value}
  other:
    fields: {rest: bytes}
