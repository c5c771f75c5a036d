<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="gpusoak" tests="3" failures="1" errors="0" skipped="2">
  <testsuite name="driver-check on 3 drivers (simulated, incomplete)" tests="3" failures="1" errors="0" skipped="2">
    <properties>
      <property name="verdict" value="fail"></property>
      <property name="simulated" value="true"></property>
    </properties>
    <testcase classname="gpusoak.simulated.leak" name="560.35.03 leak: exporter">
      <failure message="It grows." type="fail">It grows.</failure>
    </testcase>
    <testcase classname="gpusoak.simulated.run" name="580.178.04 run">
      <skipped message="inconclusive: The matrix stopped before this driver.">The matrix stopped before this driver.</skipped>
    </testcase>
    <testcase classname="gpusoak.simulated.leak" name="570.172.08 leak: exporter">
      <skipped message="accepted: known">It grows.</skipped>
    </testcase>
    <system-out>FAIL: 3 drivers: 1 failed, 1 inconclusive, 1 passed (simulated, incomplete)&#xA;Simulated: Every run used the simulated driver, which says nothing about a real GPU or driver.&#xA;Incomplete: It stopped early. The findings cover only what was recorded.</system-out>
  </testsuite>
</testsuites>
