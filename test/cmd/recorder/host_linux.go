package main

import (
	"errors"
	"time"

	"github.com/hnsgate/hnsgate/test/recorder"
)

func started() time.Time { return time.Now() }

func attach(recorder.Script, recorder.Call, string) error { return errors.ErrUnsupported }
