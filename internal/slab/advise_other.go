//go:build !linux

package slab

func preferHugePages([]byte) {}

func populate([]byte) {}
