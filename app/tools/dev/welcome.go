package dev

import (
	"fmt"
	"strings"
)

const welcomeText = `
likelock is running.

  Demo page   %[6]s/
  Console     %[6]s/admin/
  API         %[1]s
  API key     %[2]s
  PostgreSQL  %[3]s
  Redis       %[4]s
  Data        %[5]s
%[7]s
Ctrl-C stops everything and keeps the data.
`

const samplesText = `
It has a sample forum and boards; --empty starts a new folder without them. Like board 1:

  curl -X PUT -H 'Authorization: Bearer %s' -H 'X-Member-ID: ann' %s/api/v1/boards/1/like
`

func (s *session) welcome(dataDir string, sampled bool) string {
	urls := make([]string, len(s.servers))
	for i := range urls {
		urls[i] = s.url(i)
	}
	var hint string
	if sampled {
		hint = fmt.Sprintf(samplesText, apiKey, urls[0])
	}
	return fmt.Sprintf(welcomeText, strings.Join(urls, "  "), apiKey, s.postgres.URL(), s.redis.URL(), dataDir, urls[0], hint)
}
