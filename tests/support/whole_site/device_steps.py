"""Adding, renaming and forgetting devices, and giving and taking their addresses."""

from hypothesis import strategies as st
from hypothesis.stateful import precondition

from tests.support.whole_site.timing import IN_ANY_STATE, Timed, pick, picks, spots, step

NAMES = "red-trolley", "blue-cart", "pump-two", "pump-one", "bob-phone", "ann-phone"
ADDRESSES = [f"02:00:00:00:00:0{n}" for n in range(1, 6)]
names = st.sampled_from(NAMES)


class DeviceSteps(Timed):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._may_scan = set()  # as far as the site can tell

    @precondition(lambda self: self._free_addresses())
    @step(name=names, address=picks, in_group=st.booleans(), spot=spots)
    def enrol(self, name, address, in_group, spot):
        outcome = "another address" if self.setup.device_named(name) else "a new device"
        groups = ("pumps",) if in_group else None
        self._enrol(name, pick(self._free_addresses(), address), groups, spot)
        return outcome

    @precondition(lambda self: any(one.addresses for one in self.setup.devices.values()))
    @step(device=picks, address=picks | st.none())
    def remove_address(self, device, address):
        """Or all of them, which stops the tracking of a device that does not scan."""
        number = pick((n for n, one in self.setup.devices.items() if one.addresses), device)
        device = self.setup.devices[number]
        addresses = [] if address is None else [pick(sorted(device.addresses), address)]
        self.do("unenrol", device.name, addresses)
        device.addresses -= {*(addresses or device.addresses)}
        device.watched = bool(addresses) or number in self.agents
        if not device.addresses:
            self._may_scan.add(number)
        return "of a device that scans" if number in self.agents else "of a tag"

    @precondition(lambda self: len(self.agents) < 2)  # three that fall silent are a blackout
    @step(name=picks, spot=spots)
    def start_agent(self, name, spot):
        """Under a name that is no device's, and that no other agent may be sending under."""
        others, had = self._may_scan & self.setup.devices.keys(), self.expected.holders
        free = [one for one in NAMES if not (self.setup.device_named(one) or had[one] & others)]
        return self._start_agent(pick(free, name), spot) if free else "skipped"

    @precondition(lambda self: self.setup.devices)
    @step(IN_ANY_STATE, device=picks, name=names)
    def rename_device(self, device, name):
        return self._rename_device(pick(self.setup.devices, device), name)

    @precondition(lambda self: self.setup.devices)
    @step(device=picks)
    def forget(self, device):
        number = pick(self.setup.devices, device)
        self.do("forget", self.setup.devices[number].name)
        self.expected.forget(number)
        self.agents.pop(number, None)
        self.checks.history()
        return "searched for" if number in self.expected.erased else "still named by a rule"

    def _free_addresses(self):
        taken = {address for one in self.setup.devices.values() for address in one.addresses}
        return [address for address in ADDRESSES if address not in taken]

    def _new_device(self, name, spot):
        number = next(self.numbers)
        self.expected.add_device(number, name)
        self.spots[number] = spot
        return number

    def _start_agent(self, name, spot):
        self.agents[number := self._new_device(name, spot)] = name
        self._may_scan.add(number)

    def _enrol(self, name, address, groups, spot):
        self.do("enrol", name, address, groups)
        number = self.setup.device_named(name) or self._new_device(name, spot)
        self.expected.enrol(number, address, groups)

    def _rename_device(self, number, name):
        old = self.setup.devices[number].name
        if self.setup.device_named(name):
            return self.refused("rename_device", old, name)
        self.do("rename_device", old, name)
        self.expected.rename_device(number, name)
        return "one that scans" if number in self.agents else "a tag"
