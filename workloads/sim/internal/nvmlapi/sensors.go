package nvmlapi

import (
	"github.com/gpusoak/gpusoak/workloads/sim/internal/cstruct"
	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

// The card's limits, in milliwatts and in degrees Celsius.
const (
	leastPowerLimit = 200_000
	powerLimit      = 700_000

	shutdownTemperature  = 95
	slowdownTemperature  = 89
	hottestMemory        = 95
	hottestGPU           = 87
	hottestSensorReading = 127
)

// sensorFunctions give power and temperature.
var sensorFunctions = table{
	"nvmlDeviceGetPowerUsage":                      powerUsage,
	"nvmlDeviceGetTotalEnergyConsumption":          bigNumber((*model.Device).Millijoules),
	"nvmlDeviceGetPowerManagementMode":             numbers(1),
	"nvmlDeviceGetPowerManagementLimit":            numbers(powerLimit),
	"nvmlDeviceGetPowerManagementDefaultLimit":     numbers(powerLimit),
	"nvmlDeviceGetPowerManagementLimitConstraints": numbers(leastPowerLimit, powerLimit),
	"nvmlDeviceGetEnforcedPowerLimit":              numbers(powerLimit),
	"nvmlDeviceGetPowerMizerMode_v1":               fixed(cstruct.U32(0, 0, 0b111)), // adaptive, of three modes
	"nvmlDeviceGetPowerSource":                     numbers(0),                      // the mains

	"nvmlDeviceGetTemperature":       byKind(number((*model.Device).Celsius)),
	"nvmlDeviceGetTemperatureV":      versionedTemperature,
	"nvmlDeviceGetMarginTemperature": versioned(1, temperatureMargin),
	"nvmlDeviceGetThermalSettings":   thermalSettings,
	"nvmlDeviceGetTemperatureThreshold": byKind(
		numbers(shutdownTemperature), numbers(slowdownTemperature), numbers(hottestMemory), numbers(hottestGPU),
		declined, declined, declined, declined,
	),

	// The card has no fan, so every fan's number is invalid.
	"nvmlDeviceGetNumFans":             numbers(0),
	"nvmlDeviceGetFanSpeed":            declined,
	"nvmlDeviceGetFanSpeed_v2":         refuse(invalidArgument),
	"nvmlDeviceGetFanSpeedRPM":         refuse(invalidArgument),
	"nvmlDeviceGetTargetFanSpeed":      refuse(invalidArgument),
	"nvmlDeviceGetMinMaxFanSpeed":      refuse(invalidArgument),
	"nvmlDeviceGetFanControlPolicy_v2": refuse(invalidArgument),
}

func powerUsage(c *call) Status {
	if !c.device.PowerCallSupported() {
		return notSupported
	}
	return c.put(cstruct.U32(c.device.Milliwatts()))
}

// versionedTemperature fills nvmlTemperature_v1_t: a version, the sensor, and its reading.
func versionedTemperature(c *call) Status {
	address, given, status := c.nextVersioned(12)
	switch {
	case status != success:
		return status
	case given.U32At(4) != 0:
		return invalidArgument
	}
	c.Memory.Write(address+8, cstruct.U32(c.device.Celsius()))
	return success
}

func temperatureMargin(c *call) cstruct.Bytes { return cstruct.U32(hottestGPU - c.device.Celsius()) }

// thermalSettings lists one of three sensors: the GPU's own.
func thermalSettings(c *call) Status {
	const sensorBytes, internal, ofGPU = 20, 1, 1
	c.next() // the sensor that is asked for
	settings := cstruct.U32(1, internal, 0, hottestSensorReading, c.device.Celsius(), ofGPU)
	return c.put(append(settings, cstruct.Zeros(2*sensorBytes)...))
}
