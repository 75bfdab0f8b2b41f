"""What the broker retains after a restore has taken a device's name back."""

from radiofix_site.devices.renaming import rename_device
from radiofix_site.restoring import restore
from radiofix_store import open_store
from radiofix_store.backup.file import write_backup
from tests.support.two_floors import House, draw


def test_the_later_name_is_cleared_although_no_worker_ran_during_the_restore(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        draw(store, ("1", ["Kitchen"], []))
        House(store).fix("Kitchen", device="pump", floor="1")
        write_backup(store, tmp_path / "backup")
        rename_device(store, "pump", "cart")
        restore(store, tmp_path / "backup", replace=True)
        restarted = House(store)
        restarted.settle()
    assert "radiofix/default/state/cart" in restarted.cleared
    assert "radiofix/default/state/pump" not in restarted.cleared
