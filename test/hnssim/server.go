package hnssim

import (
	"encoding/binary"
	"io"
	"math"
	"net"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// Call is one call of a stand-in DLL.
type Call struct {
	PID     string // a Windows process ID
	Program string // the caller's file name
	Op      string // such as "Open Network", or a v1 method
	ID      string // of the object, or a v1 path
	Arg     string
	At      time.Time
	Bytes   int // of its answer, once it has one
}

// Writes reports whether the call would change HNS.
func (c Call) Writes() bool {
	verb, _, _ := strings.Cut(c.Op, " ")
	return verb != "Enumerate" && verb != "Open" && verb != "Query" && verb != "GET"
}

// Answer is what a call returns.
type Answer struct {
	HResult uint32
	Text    string
	Null    bool // a NULL pointer in place of Text
}

// Serve answers the stand-in DLLs until l is closed.
//
// A request is a byte count and that much UTF-16: process ID, program path,
// operation, ID and argument, one to a line. An answer is an HRESULT, a byte
// count (all ones for NULL) and UTF-16. Numbers are 32 bits, little-endian.
func (s *Sim) Serve(l net.Listener) {
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			for err := error(nil); err == nil; {
				err = s.serveCall(conn)
			}
		}()
	}
}

func (s *Sim) serveCall(conn net.Conn) error {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	var size uint32
	if err := binary.Read(conn, binary.LittleEndian, &size); err != nil {
		return err
	}
	request, err := io.ReadAll(utf16.NewDecoder().Reader(io.LimitReader(conn, int64(size))))
	lines := strings.SplitN(string(request), "\n", 5)
	if err != nil || len(lines) < 5 {
		return io.ErrUnexpectedEOF
	}
	program := lines[1][strings.LastIndexAny(lines[1], `\/`)+1:]
	answer := s.handle(Call{PID: lines[0], Program: program, Op: lines[2], ID: lines[3], Arg: lines[4], At: time.Now()})

	text, err := utf16.NewEncoder().String(answer.Text)
	if err != nil {
		return err
	}
	size = uint32(len(text))
	if answer.Null {
		size, text = math.MaxUint32, ""
	}
	head := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, answer.HResult), size)
	_, err = conn.Write(append(head, text...))
	return err
}

func (s *Sim) handle(c Call) Answer {
	s.mu.Lock()
	s.calls = append(s.calls, c)
	index, fault, charged := len(s.calls)-1, s.fault, s.charged
	s.mu.Unlock()
	if fault != nil {
		if answer := fault(c); answer != nil {
			return *answer
		}
	}
	if charged {
		s.serial.Lock()
		defer s.serial.Unlock()
	}
	began := time.Now()
	answer := s.Answer(c)
	c.Bytes = len(answer.Text)
	s.mu.Lock()
	s.calls[index] = c
	s.mu.Unlock()
	if cost, _ := Cost(c); charged {
		time.Sleep(cost - time.Since(began))
	}
	return answer
}

// Answer answers at once, with no fault and no record.
func (s *Sim) Answer(c Call) Answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.answer(c)
}
