<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="gpusoak" tests="7" failures="3" errors="0" skipped="1">
  <testsuite name="nightly on 6 nodes (simulated, incomplete, partly tested)" tests="7" failures="3" errors="0" skipped="1">
    <properties>
      <property name="verdict" value="fail"></property>
      <property name="simulated" value="true"></property>
    </properties>
    <testcase classname="gpusoak.simulated.leak" name="leak: exporter memory">
      <failure message="It follows the driver version: 560.35.03." type="fail">It follows the driver version: 560.35.03.&#xA;On gpu-0000: exporter leaks memory at 578 KiB/h.&#xA;Next: Look at the driver.</failure>
    </testcase>
    <testcase classname="gpusoak.simulated.node" name="gpu-0000">
      <failure message="It fails leak." type="fail">It fails leak.&#xA;Driver: 560.35.03&#xA;GPU model: NVIDIA H100 80GB HBM3&#xA;Report: nodes/gpu-0000/report.html</failure>
    </testcase>
    <testcase classname="gpusoak.simulated.node" name="gpu-0003">
      <failure message="It fails leak." type="fail">It fails leak.&#xA;Driver: 560.35.03&#xA;GPU model: NVIDIA H100 80GB HBM3&#xA;Report: nodes/gpu-0003/report.html</failure>
    </testcase>
    <testcase classname="gpusoak.simulated.node" name="spare">
      <skipped message="inconclusive: Its pod was evicted.">Its pod was evicted.&#xA;Untested GPUs: 8 of 8</skipped>
    </testcase>
    <testcase classname="gpusoak.simulated.node" name="gpu-0001">
      <system-out>It passes.&#xA;Driver: 570.172.08&#xA;GPU model: NVIDIA H100 80GB HBM3&#xA;Untested GPUs: 1 of 2&#xA;Report: nodes/gpu-0001/report.html&#xA;An outlier in memory-level: exporter memory. exporter holds 450 MiB against 200 MiB.</system-out>
    </testcase>
    <testcase classname="gpusoak.simulated.node" name="gpu-0002">
      <system-out>It passes.&#xA;Driver: 570.172.08&#xA;GPU model: NVIDIA H100 80GB HBM3&#xA;Report: nodes/gpu-0002/report.html</system-out>
    </testcase>
    <testcase classname="gpusoak.simulated.node" name="gpu-0004">
      <system-out>It passes.&#xA;Driver: 570.172.08&#xA;GPU model: NVIDIA H100 80GB HBM3&#xA;Report: nodes/gpu-0004/report.html</system-out>
    </testcase>
    <system-out>FAIL: 6 nodes: 2 failed, 1 inconclusive, 3 passed (simulated, incomplete, partly tested)&#xA;Simulated: Every run used the simulated driver, which says nothing about a real GPU or driver.&#xA;Incomplete: A whole run is lacking for 1 of 6 nodes.&#xA;Partly tested: 9 of 18 GPUs went untested, on 2 nodes.</system-out>
  </testsuite>
</testsuites>
