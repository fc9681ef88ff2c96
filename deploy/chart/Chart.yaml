apiVersion: v2
name: hnsgate
description: Holds pods on Windows nodes until the pod network is ready, and finds those that lose it
type: application
# make dist sets both to the release.
version: 0.3.0
appVersion: devel
