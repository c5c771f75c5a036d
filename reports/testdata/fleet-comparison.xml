<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="gpusoak" tests="4" failures="1" errors="0" skipped="2">
  <testsuite name="comparison of fleets (simulated)" tests="4" failures="1" errors="0" skipped="2">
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
    <system-out>FAIL: 1 worse, 1 unsettled, 1 still failing, 1 no worse (simulated)&#xA;Simulated: Runs of the old fleet and the new fleet used the simulated driver, which says nothing about a real GPU or driver.&#xA;Old: the-rest: nightly on 40 nodes: 13 failed, 1 inconclusive, 26 passed; 9 GPUs untested&#xA;New: canaries: nightly on 6 nodes: 2 failed, 1 inconclusive, 3 passed; 9 GPUs untested</system-out>
  </testsuite>
</testsuites>
