package scenarios_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("the keys of a scrape", func() {
	const scraped = "pid: 7, scrape: 'https://localhost/', "

	DescribeTable("are refused without quoting a secret", func(keys, cause string) {
		Expect(mistakes(agent(keys))).To(ConsistOf(And(ContainSubstring(cause), Not(ContainSubstring("sesame")))))
	},
		Entry(nil, scraped+"scrape_timeout: 0s", "must be above zero"),
		Entry(nil, scraped+"bearer_token: sesame, basic_auth: {username: me}", "bearer_token and basic_auth cannot be"),
		Entry(nil, scraped+"authorization: {credentials: sesame, credentials_file: f}", "cannot be combined"),
		Entry(nil, scraped+"authorization: {type: Bearer sesame}", "the token goes in credentials"),
		Entry(nil, scraped+"authorization: {type: Basic, credentials: sesame}", "under basic_auth"),
		Entry(nil, scraped+"authorization: {type: Bearer}", "has no token"),
		Entry(nil, scraped+"authorization: Bearer sesame", "credentials_file"),
		Entry(nil, scraped+"basic_auth: 'me:sesame'", "password_file"),
		Entry(nil, scraped+"basic_auth: {password: sesame, password_file: f}", "cannot be combined"),
		Entry(nil, scraped+"tls_config: {cert_file: f}", "both cert_file and key_file"),
		Entry(nil, "pid: 7, scrape: 'http://localhost/', tls_config: {ca_file: f}", "write https://"),
		Entry(nil, "pid: 7, bearer_token: sesame", "add scrape"),
	)

	DescribeTable("open once they are masked, and do not run", func(login string) {
		s := parse(agent(scraped + login))
		Expect(s.Validate()).To(Succeed())
		s.Agents[0].ScrapeConfig = s.Agents[0].Masked()
		Expect(s.YAML()).NotTo(ContainSubstring("sesame"))
		Expect(parse(string(s.YAML())).Validate()).To(MatchError(ContainSubstring("put the secret back")))
	},
		Entry(nil, "bearer_token: sesame"),
		Entry(nil, "authorization: {credentials: sesame}"),
		Entry(nil, "basic_auth: {username: me, password: sesame}"),
	)
})
