-- A Wireshark dissector for lockstep status words, as a user would write one.
local lockstep = Proto("lockstep", "Lockstep status words")
local fields = lockstep.fields
fields.word = ProtoField.uint16("lockstep.word", "Word", base.HEX)
fields.echo = ProtoField.uint16("lockstep.echo", "Echo", base.HEX)
fields.signum = ProtoField.uint32("lockstep.signum", "Signum")
fields.echo_signum = ProtoField.uint32("lockstep.echo_signum", "Echo signum")
fields.parity = ProtoField.uint8("lockstep.parity", "Parity", base.HEX)

function lockstep.dissector(data, packet, root)
  if data:len() ~= 13 then return 0 end
  packet.cols.protocol = "LOCKSTEP"
  local tree = root:add(lockstep, data())
  tree:add(fields.word, data(0, 2))
  tree:add(fields.echo, data(2, 2))
  tree:add(fields.signum, data(4, 4))
  tree:add(fields.echo_signum, data(8, 4))
  tree:add(fields.parity, data(12, 1))
  return 13
end

DissectorTable.get("udp.port"):add("1024-65535", lockstep)
