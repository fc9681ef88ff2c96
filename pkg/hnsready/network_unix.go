//go:build !windows

package hnsready

import (
	"context"

	"github.com/hnsgate/hnsgate/internal/hns"
)

func networksV1(context.Context, string) ([]Network, error) { return nil, hns.ErrNoHNS }
func networksV2(context.Context, string) ([]Network, error) { return nil, hns.ErrNoHNS }
