// Package admin tells what administrators control from what an ordinary user or a container could.
// The user that this process runs as counts as one: it has no rights to gain.
package admin
