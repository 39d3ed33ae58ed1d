"""What a job is made of. Rows keep the order in which they were given."""

from django.db import models
from django.db.models import F, Q

from jobs.models.jobs import Job
from jobs.models.tasks import Condition, Task


class JobTask(models.Model):
    class Answer(models.TextChoices):
        OK = "ok", "OK"
        CANCEL = "cancel", "Cancel"

    job = models.ForeignKey(Job, models.CASCADE, related_name="task_links")
    task = models.ForeignKey(Task, models.PROTECT, related_name="job_links")
    answer = models.CharField(max_length=6, choices=Answer, blank=True)

    class Meta:
        ordering = ["id"]


class JobCondition(models.Model):
    class Operator(models.TextChoices):
        AND = "and", "AND"
        OR = "or", "OR"

    job = models.ForeignKey(Job, models.CASCADE, related_name="condition_links")
    condition = models.ForeignKey(Condition, models.PROTECT, related_name="job_links")
    # Joins this condition to the one before it. AND binds tighter than OR.
    operator = models.CharField(max_length=3, choices=Operator, default=Operator.AND)

    class Meta:
        ordering = ["id"]


class AfterJob(models.Model):
    class On(models.TextChoices):
        SUCCESS = "success", "on success"
        FAILURE = "failure", "on failure"
        ALWAYS = "always", "always"

    before = models.ForeignKey(Job, models.CASCADE, related_name="after_links")
    job = models.ForeignKey(Job, models.CASCADE, related_name="before_links")
    on = models.CharField(max_length=7, choices=On, default=On.SUCCESS)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["before", "job"], name="one_link_between_jobs"),
            models.CheckConstraint(condition=~Q(before=F("job")), name="no_job_after_itself"),
        ]
