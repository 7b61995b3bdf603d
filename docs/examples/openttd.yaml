# The game connection of OpenTTD 13. Other releases number their messages
# otherwise, and from 15 on the connection is encrypted.
#
# A tick is a frame, and its input is the commands that the server schedules for
# it. The server is client 1. Only it sends checksums; a client whose own
# differs says so, and leaves.
protocol: openttd
title: OpenTTD 13
transport: tcp
endian: little

header:
  length: {type: u16, check: length < 0x8000}
  type: {type: u8, check: type <= 45}
size: length

types:
  error: {type: u8, enum: [general, desync, map-failed, connection-lost]}
  order:
    fields:
      company: u8
      number:
        type: u16
        enum: {4: clear-tile, 21: build-road, 30: plant-trees, 56: name-president, 59: place-sign,
               62: pause, 82: control-company, 107: change-setting}
      error_text: u16
      tile: u32
      arguments: {type: bytes, size: u16}

messages:
  join:
    when: type == 2
    fields: {release: cstring, build: u32, name: cstring, company: u8, _: u8}
    player_name: {value: name}
  refused:
    when: type == 3
    fields: {error: error, reason: text}
  password:
    when: type in {11, 13, 36}
    fields: {password: cstring}
  welcome:
    when: type == 14
    fields: {client: u32, seed: u32, server_id: cstring}
  client_info:
    when: type == 15
    fields: {client: u32, company: u8, name: cstring}
    player_name: {player: client, value: name}
  get_map: {when: type == 16}
  map_begins:
    when: type == 18
    fields: {frame: u32}
    open: {player: 1, tick: frame + 1} # earlier commands are in the map
  map_size: {when: type == 19, fields: {bytes: u32}}
  map_data: {when: type == 20, fields: {data: bytes}, summary: "{len(data)} bytes"}
  map_ends: {when: type == 21}
  map_loaded: {when: type == 22}
  joined: {when: type == 23, fields: {client: u32}}
  frame:
    when: type == 24
    fields: {frame: u32, allowed: u32, token: {type: u8, if: rest > 0}}
    close: {player: 1, tick: allowed, ahead: 1}
  ack: {when: type == 25, fields: {frame: u32, token: u8}}
  sync:
    when: type == 26
    fields: {frame: u32, random: u32}
    state: {player: 1, tick: frame, value: random}
  wish: # nobody runs it until it comes back as a command
    when: type == 27
    fields: {order: order, callback: u8}
  command:
    when: type == 28
    fields: {order: order, callback: u8, frame: u32, is_own: bool}
    command: {player: 1, tick: frame, value: order}
    summary: "frame {frame}: {order}"
  chat:
    when: type == 30
    fields: {action: u8, client: u32, is_own: bool, line: cstring, number: u64}
  console:
    when: type == 32
    fields: {password: cstring, line: {type: cstring, secret: true}} # a line may set a password
  change_company:
    when: type == 34
    fields: {company: u8, password: cstring}
  locked_companies: {when: type == 38, fields: {mask: {type: u16, format: hex}}}
  settings: {when: type == 39, fields: {most_companies: u8, server_name: cstring}}
  shutdown: {when: type == 41}
  quit: {when: type == 42}
  client_left: {when: type == 43, fields: {client: u32}}
  error:
    when: type == 44
    fields: {error: error}
    mismatch: {if: error == desync}
  client_failed: {when: type == 45, fields: {client: u32, error: error}}
  other:
    fields: {rest: bytes}
