<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="gpusoak" tests="4" failures="1" errors="0" skipped="2">
  <testsuite name="history of nightly (simulated)" tests="4" failures="1" errors="0" skipped="2">
    <properties>
      <property name="verdict" value="fail"></property>
      <property name="simulated" value="true"></property>
    </properties>
    <testcase classname="gpusoak.simulated.memory-level" name="memory-level: exporter">
      <failure message="It is worse." type="fail">It is worse.&#xA;Before: fine.&#xA;Next: Look.</failure>
    </testcase>
    <testcase classname="gpusoak.simulated.agent-alive" name="agent-alive: exporter">
      <skipped message="inconclusive: It is unsettled.">It is unsettled.&#xA;Before: fine.&#xA;Next: Look.</skipped>
    </testcase>
    <testcase classname="gpusoak.simulated.leak" name="leak: exporter">
      <skipped message="still failing: It is failing.">It is failing.&#xA;Before: fine.&#xA;Next: Look.</skipped>
    </testcase>
    <testcase classname="gpusoak.simulated.run-valid" name="run-valid: exporter">
      <system-out>It is same.&#xA;Before: fine.&#xA;Next: Look.</system-out>
    </testcase>
    <system-out>FAIL: 1 worse, 1 unsettled, 1 still failing, 1 no worse (simulated)&#xA;Simulated: Every run used the simulated driver, which says nothing about a real GPU or driver.&#xA;Runs: 6 since 2026-03-02 09:30:00 UTC&#xA;Newest: night-5, 2026-03-07 09:30:00 UTC, its own verdict pass; exporter version 1.3 → 1.4</system-out>
  </testsuite>
</testsuites>
