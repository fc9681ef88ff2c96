// Package docs keeps the manual true to the code.
package docs
