// Package admin checks that only administrators control a file or a process, and no ordinary user or container.
// The user that this process runs as counts as an administrator, because it has no rights to gain.
package admin
