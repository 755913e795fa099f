"""Devices and superusers."""

import pytest

from sessions_app.accounts import tokens
from sessions_app.models import Device, User

DEVICES = "/admin/sessions_app/device/"
POWERS = ("is_active", "is_staff", "is_superuser")


def revoke(client, name):
    client.post(DEVICES, {"action": "revoke", "_selected_action": Device.objects.get(name=name).pk})


def test_a_superuser_revokes_a_users_device_and_their_status_shows_it(signed_in, other_user):
    token = tokens.create_token(other_user, "lost-laptop")
    assert "lost-laptop" in signed_in.get(DEVICES, {"q": "sam"}).text
    revoke(signed_in, "lost-laptop")
    assert not tokens.device_for(token)
    signed_in.force_login(other_user)
    page = signed_in.get("/status").text
    assert "lost-laptop" in page and ">revoked<" in page and "Revoke…" not in page


def test_others_see_and_revoke_only_their_own(client, user, other_user):
    token = tokens.create_token(user, "their-laptop")
    User.objects.update(is_staff=True)
    client.force_login(other_user)
    assert "their-laptop" not in client.get(DEVICES).text
    revoke(client, "their-laptop")
    assert tokens.device_for(token)


@pytest.mark.parametrize("power", POWERS)
def test_the_last_superuser_cannot_step_down(signed_in, user, other_user, power):
    inline = {"TOTAL_FORMS": 1, "INITIAL_FORMS": 0, "0-enabled": "on", "0-at": "08:00"}
    form = {f"digest_schedule-{name}": value for name, value in inline.items()} | {"username": user.username}
    form |= {kept: "on" for kept in POWERS if kept != power}
    address = f"/admin/sessions_app/user/{user.pk}/change/"
    assert "last superuser" in signed_in.post(address, form).text
    assert getattr(User.objects.get(id=user.pk), power)
    User.objects.filter(id=other_user.pk).update(is_staff=True, is_superuser=True)
    signed_in.post(address, form)
    assert not getattr(User.objects.get(id=user.pk), power)
