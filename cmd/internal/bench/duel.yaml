protocol: duel
endian: little
header:
  magic: {type: u16, is: 0xd0e1}
  kind: u8
  player: u8
messages:
  input:
    when: kind == 1
    fields: {turn: u16, pad: u16}
    input: {player: player, tick: turn, value: pad, relayed: udp.srcport == 7000}
  sync:
    when: kind == 2
    fields: {turn: u16, sum: u32}
    state: {player: player, tick: turn, value: sum, relayed: udp.srcport == 7000}
