from celery import shared_task
from django.utils import timezone

from learning.digest.delivery import deliver_due


@shared_task
def send_digests() -> None:
    deliver_due(timezone.now())
