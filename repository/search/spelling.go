package search

// Respelled returns the batch with its keywords in their present spellings, each once.
func (b *Batch) Respelled(spellings map[string]string) *Batch {
	if len(spellings) == 0 {
		return b
	}
	counts := map[string]int64{}
	for i, keyword := range b.Keywords {
		if present, ok := spellings[keyword]; ok {
			keyword = present
		}
		counts[keyword] += b.Counts[i]
	}
	respelled := &Batch{Log: b.Log, Number: b.Number}
	for keyword, count := range counts {
		respelled.Keywords, respelled.Counts = append(respelled.Keywords, keyword), append(respelled.Counts, count)
	}
	return respelled
}
