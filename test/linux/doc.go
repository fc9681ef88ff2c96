// Package linux tests the Linux build, and hnsgate's readers against the code that they mirror.
package linux
