import django.core.validators
import django.db.models.deletion
import jobs.models.jobs
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Connection',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True, validators=[django.core.validators.RegexValidator('[\\x00-\\x1f\\x7f\\x85\\u2028\\u2029]', 'Keep this to one line of text.', inverse_match=True)])),
                ('kind', models.CharField(choices=[('database', 'Database'), ('http', 'HTTP service'), ('notification', 'Notification channel')], max_length=20)),
                ('description', models.TextField(blank=True, max_length=2000)),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('arguments', models.JSONField(blank=True, default=dict)),
                ('env', models.JSONField(blank=True, default=dict, verbose_name='environment')),
                ('vetted_env', models.JSONField(blank=True, default=list, editable=False)),
                ('name', models.CharField(max_length=200, validators=[django.core.validators.RegexValidator('[\\x00-\\x1f\\x7f\\x85\\u2028\\u2029]', 'Keep this to one line of text.', inverse_match=True)])),
                ('folder', models.CharField(blank=True, max_length=250, validators=[django.core.validators.RegexValidator('[\\x00-\\x1f\\x7f\\x85\\u2028\\u2029]', 'Keep this to one line of text.', inverse_match=True)])),
                ('description', models.TextField(blank=True, max_length=2000)),
                ('enabled', models.BooleanField(default=True)),
                ('disabled_by', models.CharField(blank=True, editable=False, max_length=150)),
                ('priority', models.PositiveSmallIntegerField(choices=[(0, 'lowest'), (1, 'lower'), (2, 'medium'), (3, 'higher'), (4, 'highest')], default=1)),
                ('overlap', models.CharField(choices=[('wait', 'Wait until it ends'), ('skip', 'Skip this start'), ('allow', 'Start anyway')], default='wait', max_length=5)),
                ('pool', models.CharField(default='default', max_length=50, validators=[django.core.validators.RegexValidator('\\A[a-z0-9][a-z0-9_-]*\\Z', 'Use lower-case letters, digits, - and _.')])),
                ('timeout_seconds', models.PositiveIntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(31622400)])),
                ('retries', models.PositiveSmallIntegerField(default=0, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(100)])),
                ('retry_seconds', models.PositiveIntegerField(default=60, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(604800)])),
                ('retry_backoff', models.FloatField(default=2, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(10)])),
                ('continue_on_failure', models.BooleanField(default=False)),
                ('parameters', models.JSONField(blank=True, default=list)),
                ('mask', models.CharField(blank=True, max_length=250, validators=[django.core.validators.RegexValidator('\\A([\\w-]+|\\*)(\\.([\\w-]+|\\*))*\\Z', 'A mask is words joined by dots, with * for a whole word: hosts.prod.*')])),
                ('concurrency', models.PositiveSmallIntegerField(default=1, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(100)], verbose_name='targets at once')),
                ('join', models.BooleanField(default=False)),
                ('alert_on', models.JSONField(blank=True, default=jobs.models.jobs.usual_alerts)),
                ('alert_emails', models.JSONField(blank=True, default=list)),
                ('too_long_seconds', models.PositiveIntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(31622400)])),
                ('deadline_time', models.TimeField(blank=True, null=True)),
                ('deadline_seconds', models.PositiveIntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(31622400)])),
                ('failing_since', models.DateTimeField(editable=False, null=True)),
                ('alert_channels', models.ManyToManyField(blank=True, related_name='+', to='jobs.connection')),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['name', 'id'],
            },
        ),
        migrations.CreateModel(
            name='Condition',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, validators=[django.core.validators.RegexValidator('[\\x00-\\x1f\\x7f\\x85\\u2028\\u2029]', 'Keep this to one line of text.', inverse_match=True)])),
                ('description', models.TextField(blank=True, max_length=2000)),
                ('config', models.JSONField(blank=True, default=dict)),
                ('parameters', models.JSONField(blank=True, default=list)),
                ('source', models.CharField(max_length=50)),
                ('operator', models.CharField(choices=[('eq', 'is equal to'), ('ne', 'is not equal to'), ('lt', 'is below'), ('le', 'is at most'), ('gt', 'is above'), ('ge', 'is at least'), ('contains', 'contains')], default='eq', max_length=10)),
                ('value', models.CharField(blank=True, help_text='The constant to compare with.', max_length=1000)),
                ('parameter', models.CharField(blank=True, help_text='Or the parameter to compare with.', max_length=64)),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('connection', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='jobs.connection')),
                ('job', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='jobs.job')),
            ],
            options={
                'ordering': ['name', 'id'],
            },
        ),
        migrations.CreateModel(
            name='AfterJob',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('on', models.CharField(choices=[('success', 'on success'), ('failure', 'on failure'), ('always', 'always')], default='success', max_length=7)),
                ('before', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='after_links', to='jobs.job')),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='before_links', to='jobs.job')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='JobCondition',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('operator', models.CharField(choices=[('and', 'AND'), ('or', 'OR')], default='and', max_length=3)),
                ('condition', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='job_links', to='jobs.condition')),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='condition_links', to='jobs.job')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Target',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('path', models.CharField(max_length=250, unique=True, validators=[django.core.validators.RegexValidator('\\A[\\w-]+(\\.[\\w-]+)*\\Z', 'A path is words joined by dots, such as hosts.prod.db01.')])),
                ('attributes', models.JSONField(blank=True, default=dict)),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['path'],
            },
        ),
        migrations.CreateModel(
            name='Task',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, validators=[django.core.validators.RegexValidator('[\\x00-\\x1f\\x7f\\x85\\u2028\\u2029]', 'Keep this to one line of text.', inverse_match=True)])),
                ('description', models.TextField(blank=True, max_length=2000)),
                ('config', models.JSONField(blank=True, default=dict)),
                ('parameters', models.JSONField(blank=True, default=list)),
                ('action', models.CharField(max_length=50)),
                ('service', models.CharField(blank=True, max_length=200, validators=[django.core.validators.RegexValidator('[\\x00-\\x1f\\x7f\\x85\\u2028\\u2029]', 'Keep this to one line of text.', inverse_match=True)])),
                ('env_names', models.JSONField(blank=True, default=list, verbose_name='variables that anyone may set')),
                ('confirmation', models.CharField(blank=True, help_text='A question that each job must answer beforehand.', max_length=300, validators=[django.core.validators.RegexValidator('[\\x00-\\x1f\\x7f\\x85\\u2028\\u2029]', 'Keep this to one line of text.', inverse_match=True)])),
                ('connection', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='jobs.connection')),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['service', 'name', 'id'],
            },
        ),
        migrations.CreateModel(
            name='JobTask',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('answer', models.CharField(blank=True, choices=[('ok', 'OK'), ('cancel', 'Cancel')], max_length=6)),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='task_links', to='jobs.job')),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='job_links', to='jobs.task')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Variant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('profile', models.CharField(blank=True, max_length=50, validators=[django.core.validators.RegexValidator('\\A[a-z0-9][a-z0-9_-]*\\Z', 'Use lower-case letters, digits, - and _.')])),
                ('url', models.CharField(blank=True, max_length=2000, verbose_name='URL')),
                ('username', models.CharField(blank=True, max_length=200, validators=[django.core.validators.RegexValidator('[\\x00-\\x1f\\x7f\\x85\\u2028\\u2029]', 'Keep this to one line of text.', inverse_match=True)])),
                ('secret', models.JSONField(blank=True, null=True)),
                ('connection', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='variants', to='jobs.connection')),
            ],
            options={
                'ordering': ['profile'],
            },
        ),
        migrations.CreateModel(
            name='Folder',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('path', models.CharField(max_length=250, validators=[django.core.validators.RegexValidator('[\\x00-\\x1f\\x7f\\x85\\u2028\\u2029]', 'Keep this to one line of text.', inverse_match=True)])),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['path'],
                'constraints': [models.UniqueConstraint(fields=('owner', 'path'), name='folder_path_for_owner')],
            },
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['name', 'id'], name='job_by_name'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.UniqueConstraint(fields=('owner', 'name'), name='job_name_for_owner'),
        ),
        migrations.AddConstraint(
            model_name='condition',
            constraint=models.UniqueConstraint(fields=('owner', 'name'), name='condition_name_for_owner'),
        ),
        migrations.AddConstraint(
            model_name='afterjob',
            constraint=models.UniqueConstraint(fields=('before', 'job'), name='one_link_between_jobs'),
        ),
        migrations.AddConstraint(
            model_name='afterjob',
            constraint=models.CheckConstraint(condition=models.Q(('before', models.F('job')), _negated=True), name='no_job_after_itself'),
        ),
        migrations.AddConstraint(
            model_name='task',
            constraint=models.UniqueConstraint(fields=('owner', 'service', 'name'), name='task_name_in_service'),
        ),
        migrations.AddConstraint(
            model_name='variant',
            constraint=models.UniqueConstraint(fields=('connection', 'profile'), name='one_variant_for_a_profile'),
        ),
    ]
