package dfs

// TokenKinds lists the kinds of token that a Connector can renew and cancel.
func TokenKinds() []string {
	kinds := make([]string, len(schemes))
	for i, s := range schemes {
		kinds[i] = s.tokenKind
	}
	return kinds
}
