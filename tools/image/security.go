package main

import (
	"encoding/binary"
	"slices"
)

// securityDescriptor is what each entry of a Windows layer needs, or it gets no usable permissions. The Administrators
// own it, they and SYSTEM may do all, and users may read and run. The layout is that of MS-DTYP, 2.4.6.
func securityDescriptor() []byte {
	const (
		all, readAndRun     = 0x1f01ff, 0x1200a9
		inherited           = 3
		selfRelativeWithACL = 0x8004
		headerSize          = 20
	)
	u16 := func(n int) []byte { return binary.LittleEndian.AppendUint16(nil, uint16(n)) }
	u32 := func(n int) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(n)) }
	sid := func(parts ...[]byte) []byte { // below S-1-5
		return append([]byte{1, byte(len(parts)), 0, 0, 0, 0, 0, 5}, slices.Concat(parts...)...)
	}
	allow := func(who []byte, rights int) []byte {
		return slices.Concat([]byte{0, inherited}, u16(8+len(who)), u32(rights), who)
	}
	administrators, users, system := sid(u32(32), u32(544)), sid(u32(32), u32(545)), sid(u32(18))
	entries := slices.Concat(allow(administrators, all), allow(system, all), allow(users, readAndRun))
	return slices.Concat(
		u16(1), u16(selfRelativeWithACL),
		u32(headerSize), u32(headerSize+len(administrators)), u32(0), u32(headerSize+2*len(administrators)),
		administrators, administrators,
		u16(2), u16(8+len(entries)), u16(3), u16(0), entries,
	)
}
