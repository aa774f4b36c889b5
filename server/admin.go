package server

type admin struct{}

func startAdmin(*Server) (*admin, error) { return nil, nil }

func (a *admin) close() {}
