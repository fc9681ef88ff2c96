package survey

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// The limits of a list. Kubernetes supports 5,000 Nodes, and a real one takes about 30 KiB.
const (
	MaxNodes    = 50_000
	maxNodeSize = 2 << 20
)

var (
	errNodeTooLarge = fmt.Errorf("one of its items is over the limit of %d MiB", maxNodeSize>>20)
	errTooManyNodes = fmt.Errorf("it lists over the limit of %d items", MaxNodes)
)

// itemReader fails once it has read maxNodeSize since the last call of nextItem.
type itemReader struct {
	io.Reader
	read int
}

func (r *itemReader) nextItem() { r.read = 0 }

func (r *itemReader) Read(p []byte) (int, error) {
	if r.read > maxNodeSize {
		return 0, errNodeTooLarge
	}
	n, err := r.Reader.Read(p[:min(len(p), 64<<10)])
	r.read += n
	return n, err
}

// ReadMembers reads lists of Nodes and single Nodes, one after the other, as >> and jq
// leave them. If a Node comes twice, the last one counts.
func ReadMembers(r io.Reader) ([]Member, error) {
	limited := &itemReader{Reader: textfile.NewReader(r)}
	d := nodeDecoder{Decoder: json.NewDecoder(limited), limited: limited}
	err := d.readAll()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, notANodeList(errors.New("it is empty or cut off"))
	}
	if err != nil {
		return nil, notANodeList(err)
	}
	if len(d.nodes) == 0 {
		return nil, notANodeList(errors.New("it has no nodes"))
	}
	for _, n := range d.nodes {
		if n.kind != "" && n.kind != "Node" {
			return nil, notANodeList(fmt.Errorf("it lists objects of kind %.40s", n.kind))
		}
	}
	return lastOfEachName(d.nodes), nil
}

func notANodeList(why error) error {
	return fmt.Errorf("not the output of kubectl get nodes -o json: %w", why)
}

func lastOfEachName(nodes []Member) []Member {
	last := map[string]int{}
	for i, n := range nodes {
		last[n.Name] = i
	}
	var unique []Member
	for i, n := range nodes {
		if last[n.Name] == i {
			unique = append(unique, n)
		}
	}
	return unique
}

// nodeDecoder decodes one Node at a time, because the list of a large cluster is over 100 MB.
type nodeDecoder struct {
	*json.Decoder
	limited *itemReader
	nodes   []Member
}

// readAll reads one or more documents, up to the end of the input.
func (d *nodeDecoder) readAll() error {
	for {
		if err := d.readDocument(); err != nil {
			return err
		}
		if !d.More() {
			break
		}
	}
	// More is also false before a stray bracket, and after an error.
	_, err := d.Token()
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// readDocument reads a list or a single Node. Only its end shows which of the two it was.
func (d *nodeDecoder) readDocument() error {
	if len(d.nodes) >= MaxNodes {
		return errTooManyNodes
	}
	var top nodeJSON
	if err := d.inside('{', func() error { return d.readField(&top) }); err != nil {
		return err
	}
	if top.Metadata.Name != "" {
		d.limited.nextItem()
		d.nodes = append(d.nodes, top.member())
	}
	return nil
}

// readField reads one key of a document and its value.
func (d *nodeDecoder) readField(top *nodeJSON) error {
	key, err := d.Token()
	if err != nil {
		return err
	}
	switch key {
	case "items":
		return d.inside('[', d.readItem)
	case "kind":
		return d.Decode(&top.Kind)
	case "metadata":
		return d.Decode(&top.Metadata)
	case "spec":
		return d.Decode(&top.Spec)
	case "status":
		return d.Decode(&top.Status)
	}
	var unused json.RawMessage
	return d.Decode(&unused)
}

// readItem reads one Node of a list.
func (d *nodeDecoder) readItem() error {
	if len(d.nodes) >= MaxNodes {
		return errTooManyNodes
	}
	d.limited.nextItem()
	var item nodeJSON
	if err := d.Decode(&item); err != nil {
		return err
	}
	d.nodes = append(d.nodes, item.member())
	return nil
}

// inside calls readOne until the object or list that comes next is used up.
func (d *nodeDecoder) inside(open json.Delim, readOne func() error) error {
	token, err := d.Token()
	if err != nil {
		return err
	}
	if token != open {
		return fmt.Errorf("found %.40v where %v should be", token, open)
	}
	for d.More() {
		if err := readOne(); err != nil {
			return err
		}
	}
	_, err = d.Token() // This is the closing bracket.
	return err
}
