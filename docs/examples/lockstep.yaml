# The built-in lockstep protocol. If your implementation chose other widths or
# another byte order, change them here. A description replaces the built-in
# protocol of the same name.
protocol: lockstep
title: Lockstep status words, as described
transport: udp
endian: big
own_clocks: true # each peer's signum comes from its own clock

types:
  keys: {type: u16, flags: [left, right, fire, centre]}

messages:
  status:
    fields:
      word: keys
      echo: keys
      signum: {type: u32, check: signum != 0}
      echo_signum: {type: u32, check: echo_signum != 0 || echo == 0}
      parity: {type: u8, checksum: xor}
    input: {tick: signum, value: word}
    echo: {tick: echo_signum, value: echo, if: echo_signum != 0}
