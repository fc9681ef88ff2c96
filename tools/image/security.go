package main

import (
	"encoding/binary"
	"slices"
)

// The layouts in this file are those of Microsoft's MS-DTYP, section 2.4.

// These are a file's access masks.
const (
	allRights  = 0x1f01ff
	readAndRun = 0x1200a9
)

// securityDescriptor returns what each entry of a Windows layer needs, or it gets no usable permissions.
// The Administrators own the entry, they and SYSTEM may do all, and users may read and run it.
func securityDescriptor() []byte {
	const (
		revision            = 1
		selfRelativeWithACL = 0x8004
		headerSize          = 20
		noAuditList         = 0
	)
	system := sid(18)
	administrators := sid(32, 544)
	users := sid(32, 545)

	ownerOffset := headerSize
	groupOffset := ownerOffset + len(administrators)
	listOffset := groupOffset + len(administrators)
	return slices.Concat(
		u16(revision), u16(selfRelativeWithACL),
		u32(ownerOffset), u32(groupOffset), u32(noAuditList), u32(listOffset),
		administrators,
		administrators,
		accessList(allow(administrators, allRights), allow(system, allRights), allow(users, readAndRun)),
	)
}

// sid returns the SID S-1-5, followed by these numbers.
func sid(numbers ...int) []byte {
	data := []byte{1, byte(len(numbers)), 0, 0, 0, 0, 0, 5}
	for _, n := range numbers {
		data = append(data, u32(n)...)
	}
	return data
}

// allow returns an entry of an access list, which files and folders below inherit.
func allow(account []byte, rights int) []byte {
	const (
		accessAllowed  = 0
		inheritedByAll = 3
		headerSize     = 8
	)
	return slices.Concat([]byte{accessAllowed, inheritedByAll}, u16(headerSize+len(account)), u32(rights), account)
}

func accessList(entries ...[]byte) []byte {
	const (
		revision   = 2
		headerSize = 8
		padding    = 0
	)
	body := slices.Concat(entries...)
	return slices.Concat(u16(revision), u16(headerSize+len(body)), u16(len(entries)), u16(padding), body)
}

func u16(n int) []byte { return binary.LittleEndian.AppendUint16(nil, uint16(n)) }

func u32(n int) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(n)) }
