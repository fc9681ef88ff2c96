apiVersion: v2
name: hnsgate
description: Holds pods on Windows nodes until the pod network is ready, and finds those that lose it
type: application
version: 0.1.0
